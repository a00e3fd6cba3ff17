#pragma once
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

// Swift imports this as a typed pointer from OpenSSL 3, and as an opaque one from OpenSSL 4.
typedef const ASN1_STRING *keyway_asn1_string;

// Macros and variadic functions, which Swift does not import.
static const int keyway_select_public_key = EVP_PKEY_PUBLIC_KEY;
static const int keyway_select_key_pair = EVP_PKEY_KEYPAIR;
static const unsigned long keyway_name_format = XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB;
static inline void keyway_openssl_free(void *memory) { OPENSSL_free(memory); }
static inline EVP_PKEY *keyway_generate_ec(const char *curve) { return EVP_PKEY_Q_keygen(NULL, NULL, "EC", curve); }
static inline STACK_OF(X509) *keyway_chain_new(void) { return sk_X509_new_null(); }
static inline int keyway_chain_push(STACK_OF(X509) *chain, X509 *link) { return sk_X509_push(chain, link); }
static inline int keyway_chain_count(const STACK_OF(X509) *chain) { return chain ? sk_X509_num(chain) : 0; }
static inline X509 *keyway_chain_link(const STACK_OF(X509) *chain, int index) { return sk_X509_value(chain, index); }
static inline void keyway_chain_free(STACK_OF(X509) *chain) { sk_X509_free(chain); }
static inline int keyway_pem_count(const STACK_OF(X509_INFO) *items) { return sk_X509_INFO_num(items); }
static inline X509_INFO *keyway_pem_item(const STACK_OF(X509_INFO) *items, int at) { return sk_X509_INFO_value(items, at); }
static inline void keyway_pem_free(STACK_OF(X509_INFO) *items) { sk_X509_INFO_pop_free(items, X509_INFO_free); }

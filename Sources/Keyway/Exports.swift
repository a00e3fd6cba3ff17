@_exported import KeywayWebAuthn

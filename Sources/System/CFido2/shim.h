#pragma once
#include <fido.h>
#include <fido/bio.h>
#include <fido/credman.h>

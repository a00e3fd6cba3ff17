@_exported import Keyway

@_exported import Keyway
@_exported import KeywayOAuth

@_exported import KeywayVault

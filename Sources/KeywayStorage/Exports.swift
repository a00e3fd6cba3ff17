@_exported import KeywayCore

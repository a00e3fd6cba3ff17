@_exported import KeywayHTTP

@_exported import KeywayJourney

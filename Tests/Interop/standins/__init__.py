"""Strict stand-ins for the peers that Keyway talks to. They share no code with Keyway and listen on loopback only.

Each peer is a package whose docstring shows how a test uses it. `web` is the server and the faults that they share.
"""

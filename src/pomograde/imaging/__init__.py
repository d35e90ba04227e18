"""Decoding, colour and calibration."""

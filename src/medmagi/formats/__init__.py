"""Bytes in, records or text out, and back. No other room opens a user's file."""

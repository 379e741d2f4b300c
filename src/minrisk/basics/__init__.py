"""Leaf utilities that every layer may use."""

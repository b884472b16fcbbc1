"""Seeded experiments that show leakage. Each function is one draw: average many to see the effect."""

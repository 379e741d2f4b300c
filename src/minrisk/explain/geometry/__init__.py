"""Decision surfaces, as formulas or traced point by point."""

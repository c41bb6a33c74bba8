"""Follow an eye over time: align its photographs, carry evidence, and measure change."""

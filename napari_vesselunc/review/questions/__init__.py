"""What to ask a person: doubts, alternatives and disagreements."""

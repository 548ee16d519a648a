"""What a finding and a rule are, their thresholds, and their ranking."""

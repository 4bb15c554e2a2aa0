"""Settings -> plan -> jobs -> stored runs -> tables."""

"""The papers' numbered items, and what a build found for each."""

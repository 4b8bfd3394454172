"""Sentences that take their wording from a study's figures."""

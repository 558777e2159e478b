"""The two workflows, run and check, and the steps that they share."""

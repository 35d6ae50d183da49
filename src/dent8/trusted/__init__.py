"""The trusted chain, its pin and the team's decisions."""

"""What every feature stands on. Import its modules directly."""

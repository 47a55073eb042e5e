"""What can be changed in a scenario, and how a change is told and written."""

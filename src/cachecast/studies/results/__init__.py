"""What all studies share: result columns, intervals, notes and expectations."""

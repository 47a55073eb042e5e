"""`compact` on a log: where its histories would be cut, and the recording after those cuts."""

"""From the usage that a log reports, in any provider's convention, to tokens by class."""

"""What every layer uses: errors, quantities, distributions, arrays and compiling."""

"""A scenario as a source of requests: its workloads, their histories and their prompts."""

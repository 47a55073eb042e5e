"""What to say about each kind of findings, in no particular medium.

`choice` lists the stories, one for each study. The other modules hold the parts of stories.
"""

"""Work on many clips: jobs, the workers that run them, and the store that lets a stopped run resume.

Nothing is imported here, so that workers can be started before the libraries that they need have loaded.
"""

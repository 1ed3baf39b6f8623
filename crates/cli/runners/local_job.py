"""The backend's job function, with the user's credentials. A job's role trusts only the backend."""

import job

job._assume_role = lambda event: {}
handler = job.handler

"""One module a job: the public Python API, joining the subjects on `fireproc.batch`."""

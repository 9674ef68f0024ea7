"""One thin command a job: flags in, summary out. Nothing heavy is imported until a job runs."""

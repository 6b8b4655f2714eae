from ringfence.jobs.options import VisitOptions as VisitOptions

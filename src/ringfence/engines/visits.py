from ringfence.engines.api import visits as visits

"""Classical appearance models, as in Allen's thesis and the warped-eigenfaces report: build, inspect, fit, match."""

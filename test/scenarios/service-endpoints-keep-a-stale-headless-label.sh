# The headless label alone is no reason to update Endpoints.
labelled() { count endpoints -l service.kubernetes.io/headless; }
k create service clusterip web --tcp 80
becomes "Endpoints" 1 count endpoints
k label endpoints/web service.kubernetes.io/headless=
k annotate service/web example.com/turn=1
stays "labelled, after a turn" labelled
k label service/web tier=front
becomes "labelled, after another label has changed" 0 labelled

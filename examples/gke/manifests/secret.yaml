# `run` swaps the placeholder for the base64 of a key file that the double has just generated.
apiVersion: v1
kind: Secret
metadata:
  name: harbour-deployer-key
  namespace: platform-system
type: Opaque
data:
  key.json: $SERVICE_ACCOUNT_KEY

"""The discovery service: computes trends, interests, suggestions and promotions, and returns them as ids."""

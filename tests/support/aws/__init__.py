"""AWS on loopback: moto for the services, and stand-ins for Lambda and CloudFront, set up from the template."""

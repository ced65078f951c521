"""A release to where it is served from: a bucket and its CDN, Redis, or DynamoDB."""

# A full LocalStack, for `tidegate dev --endpoint-url` and `pytest tests/e2e --endpoint-url`.
# It starts empty each time. docs/verification.md says what to expect of it.
services:
  localstack:
    image: ${LOCALSTACK_IMAGE:-localstack/localstack}
    ports:
      - "127.0.0.1:4566:4566"
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:?The image needs an auth token}
      DISABLE_EVENTS: "1"
      # Several functions start at once, and each is a container.
      LAMBDA_RUNTIME_ENVIRONMENT_TIMEOUT: "60"
    volumes:
      # It starts those containers itself.
      - /var/run/docker.sock:/var/run/docker.sock

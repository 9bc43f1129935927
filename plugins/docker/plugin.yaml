name: docker
version: 0.1.0
description: Containers, images, networks and volumes, over the Docker API
capabilities:
  endpoints:
    engine:
      url: unix:///var/run/docker.sock
      variable: DOCKER_HOST
      methods: [POST, DELETE]
      # An engine answers plain refusals, such as a port that is taken, with 500 and a message.
      lasting-errors: ['"message"']

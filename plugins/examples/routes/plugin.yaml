apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: routes}
spec:
  config: {endpoint: "https://ec2.eu-west-1.amazonaws.com", routeTableId: rtb-0123456789abcdef0, clusterCidr: 10.244.0.0/16}
  grant:
    rules:
      - {kind: Node, verbs: [watch]}
      - {kind: Node, subresource: status, verbs: [patch]}
    http:
      - url: https://ec2.eu-west-1.amazonaws.com
        methods: [POST]
        credentials:
          awsSigV4:
            region: eu-west-1
            service: ec2
            accessKeyId: {secret: {namespace: default, name: aws, key: id}}
            secretAccessKey: {secret: {namespace: default, name: aws, key: key}}

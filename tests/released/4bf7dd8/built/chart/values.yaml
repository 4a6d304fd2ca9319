port: 80
password: ""

dependencies: [extract]

# Page ranking, as a model for `casemate solve`: how much of the time is a reader on each page?
damping: 0.85  # the chance of following a link, and not jumping to any page

chain:
  home: [news, shop, about]  # equally likely
  news: {home: 0.7, shop: 0.3}
  shop: [home, checkout]
  about: home
  checkout: []  # a dead end: the reader jumps to any page

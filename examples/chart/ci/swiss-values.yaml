curency: CHF

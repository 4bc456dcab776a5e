s/count_places(key) < kind/count_places(key) <= kind/

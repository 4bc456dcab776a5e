s/count_places(lock) < kind/count_places(lock) <= kind/

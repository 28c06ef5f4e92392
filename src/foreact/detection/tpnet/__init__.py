"""TPnet as published: "Predicting Action Tubes", Singh, Saha and Cuzzolin, 2018."""

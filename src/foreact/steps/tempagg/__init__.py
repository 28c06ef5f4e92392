"""`tempagg`: the network of Sener et al., with the goal heads of Zatsarynna and Gall."""

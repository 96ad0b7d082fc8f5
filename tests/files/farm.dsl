net farm {
 HEADER = { ID = farm; COMMENT = "a ; and a \
  second line"; };
 node Frost { TYPE = CPT; PARENTS = (); DEFINITION = { NAMESTATES = (yes, no); PROBABILITIES = (0.25, 0.75); }; };
 submodel Field {
  HEADER = { ID = Field; };
  node Soil { TYPE = CPT; PARENTS = (); DEFINITION = { NAMESTATES = (dry, damp, wet); PROBABILITIES = (0.2, 0.5, 0.3); }; };
 };
 node Crop {
  TYPE = NOISY_MAX;
  PARENTS = (Frost, Soil);
  DEFINITION = {
   NAMESTATES = (poor, good);
   STRENGTHS = (0, 1, 2, 0, 1);
   PROBABILITIES = (0.6, 0.4, 0, 1, 0.2, 0.8, 0.5, 0.5, 0, 1, 0, 1);
  };
 };
 node Sale { TYPE = TRUTHTABLE; PARENTS = (Crop); DEFINITION = { NAMESTATES = (made, lost); RESULTINGSTATES = (lost, made); }; };
 OBSERVATION_COST = { node Frost { PARENTS = (); COSTS = (0.0); }; };
};
